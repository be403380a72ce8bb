(comment) @comment
[(string_content) (multiline_string) (character)] @string

(variable_declaration (identifier) @name . [(struct_declaration) (union_declaration) (opaque_declaration)]) @class
(variable_declaration (identifier) @name . [(enum_declaration) (error_set_declaration)]) @type
(function_declaration name: (_) @name) @function
(test_declaration [(string) (identifier)] @name) @function
(variable_declaration "const" . (identifier) @name) @constant
(variable_declaration "var" . (identifier) @name) @variable

(call_expression function: (identifier) @call)
(call_expression function: (field_expression member: (_) @member))
(struct_initializer . [(identifier) (field_expression)] @path)

(builtin_function (builtin_identifier) @_f (arguments (string) @from) (#eq? @_f "@import"))
(variable_declaration (identifier) @alias (builtin_function (builtin_identifier) @_f (arguments (string) @from)) (#eq? @_f "@import"))
(variable_declaration (identifier) @alias
  (field_expression object: (builtin_function (builtin_identifier) @_f (arguments (string) @from)) member: (_) @imported)
  (#eq? @_f "@import"))
