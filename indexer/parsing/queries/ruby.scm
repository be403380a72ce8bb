(comment) @comment
[(string_content) (heredoc_content) (character)] @string

(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @method
(_ object: (constant) @container name: (_) @name) @method
(singleton_method name: (_) @name) @method
(alias name: (_) @name) @method
(assignment left: [(constant) (scope_resolution)] @name) @constant
(program (_ left: [(identifier) (global_variable)] @name "=") @variable)
(_ method: (identifier) @_f arguments: (_ (simple_symbol) @name) (#match? @_f "^attr_(reader|writer|accessor)$")) @variable
(_ method: (identifier) @_f arguments: (_ . (simple_symbol) @name) (#any-of? @_f "define_method" "alias_method")) @method

(_ method: (_) @call)
(_ receiver: (_) method: (_) @member)
(_ receiver: [(constant) (scope_resolution)] @path method: (identifier) @_f (#eq? @_f "new"))
(body_statement (identifier) @call)
(superclass [(constant) (scope_resolution)] @path)
(_ method: (identifier) @_f arguments: (_ [(constant) (scope_resolution)] @path) (#any-of? @_f "include" "extend" "prepend"))

(_ method: (identifier) @_f arguments: (_ (string) @from .) (#any-of? @_f "require" "require_relative" "autoload"))
