// As uses_jedi.py, by the TypeScript compiler. NODE_PATH must lead to the `typescript` package.
const path = require("path"), ts = require("typescript");
const root = process.argv[2], names = new Set(JSON.parse(require("fs").readFileSync(0, "utf8")));
const files = ts.sys.readDirectory(root, [".ts", ".tsx"], ["**/node_modules"]);
const options = { target: "esnext", module: "esnext", moduleResolution: "bundler", jsx: "preserve", strict: true };
const program = ts.createProgram(files, ts.convertCompilerOptionsFromJson(options, root).options);
const checker = program.getTypeChecker();
const place = (node) => {
  const file = node.getSourceFile(), own = path.relative(root, file.fileName);
  return [own.startsWith("..") ? "" : own, file.getLineAndCharacterOfPosition(node.getStart()).line + 1];
};
function visit(node) {
  if ((ts.isIdentifier(node) || ts.isPrivateIdentifier(node)) && names.has(node.text)) {
    const short = ts.isShorthandPropertyAssignment(node.parent);
    let symbol = short ? checker.getShorthandAssignmentValueSymbol(node.parent) : checker.getSymbolAtLocation(node);
    if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
    const declared = (symbol?.declarations ?? []).map((each) => each.name ?? each);
    for (const each of declared.includes(node) ? [] : declared)
      console.log(JSON.stringify([...place(node), node.text, ...place(each)]));
  }
  ts.forEachChild(node, visit);
}
files.map((file) => program.getSourceFile(file)).forEach(visit);
