(comment) @comment
[(string_content) (heredoc_content) (character)] @string

(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @method
(singleton_method object: (constant) @container name: (_) @name) @method
(singleton_method name: (_) @name) @method
(alias name: (_) @name) @method
(assignment left: [(constant) (scope_resolution)] @name) @constant
(program (assignment left: [(identifier) (global_variable)] @name) @variable)
(call !receiver method: (identifier) @_f arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_f "attr_reader" "attr_writer" "attr_accessor")) @variable
(call !receiver method: (identifier) @_f arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_f "define_method" "alias_method")) @method

(call !receiver method: (_) @call)
(call receiver: (_) method: (_) @member)
(call receiver: [(constant) (scope_resolution)] @path method: (identifier) @_f (#eq? @_f "new"))
(body_statement (identifier) @call)
(superclass [(constant) (scope_resolution)] @path)
(call !receiver method: (identifier) @_f arguments: (argument_list [(constant) (scope_resolution)] @path)
  (#any-of? @_f "include" "extend" "prepend"))

(call !receiver method: (identifier) @_f arguments: (argument_list (string) @from .)
  (#any-of? @_f "require" "require_relative" "load" "autoload"))
