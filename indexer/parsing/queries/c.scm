; C++ uses these patterns too.
(comment) @comment
[(string_literal) (char_literal)] @string
(preproc_arg) @raw @tokens

(function_definition declarator: (_) @declarator) @function
(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @type
(type_definition type: [(struct_specifier body: (_)) (union_specifier body: (_))] @value declarator: (_) @declarator) @class
(type_definition declarator: (_) @declarator) @type
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(translation_unit (declaration declarator: (_) @declarator) @variable)
(declaration_list (declaration declarator: (_) @declarator) @variable)
(translation_unit [(struct_specifier name: (_) @name !body) (union_specifier name: (_) @name !body)] @declaration)

(call_expression function: (identifier) @call)
(call_expression function: (field_expression field: (field_identifier) @member))

(preproc_include path: (_) @from)
