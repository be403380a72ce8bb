// As uses_jedi.py, by Go's own type checker. Packages of other modules are left unresolved.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type loader struct {
	root, module string
	files        *token.FileSet
	standard     types.Importer
	loaded       map[string]*types.Package
}

func (l *loader) check(path, folder string, names []string, info *types.Info) *types.Package {
	var parsed []*ast.File
	for _, name := range names {
		if file, _ := parser.ParseFile(l.files, filepath.Join(folder, name), nil, 0); file != nil {
			parsed = append(parsed, file)
		}
	}
	checked, _ := (&types.Config{Importer: l, Error: func(error) {}}).Check(path, l.files, parsed, info)
	return checked
}

func (l *loader) Import(path string) (*types.Package, error) {
	rest, own := strings.CutPrefix(path, l.module)
	if !own && strings.Contains(strings.Split(path, "/")[0], ".") {
		return nil, fs.ErrNotExist
	} else if !own {
		return l.standard.Import(path)
	} else if l.loaded[path] == nil {
		found, _ := build.ImportDir(l.root+rest, 0)
		l.loaded[path] = l.check(path, l.root+rest, found.GoFiles, nil)
	}
	return l.loaded[path], nil
}

func main() {
	root, files, out := os.Args[1], token.NewFileSet(), json.NewEncoder(os.Stdout)
	manifest, _ := os.ReadFile(root + "/go.mod")
	_, after, _ := strings.Cut(string(manifest), "module ")
	l := &loader{root, strings.Fields(after)[0], files, importer.ForCompiler(files, "source", nil), map[string]*types.Package{}}
	filepath.WalkDir(root, func(folder string, entry fs.DirEntry, _ error) error {
		if found, err := build.ImportDir(folder, 0); entry.IsDir() && err == nil {
			info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
			l.check(folder, folder, append(found.GoFiles, found.TestGoFiles...), info)
			l.check(folder+"_test", folder, found.XTestGoFiles, info)
			for name, object := range info.Uses {
				use, definition := files.Position(name.Pos()), files.Position(object.Pos())
				own := func(file string) string { return strings.TrimPrefix(file, root+"/") }
				out.Encode([]any{own(use.Filename), use.Line, name.Name, own(definition.Filename), definition.Line})
			}
		}
		return nil
	})
}
