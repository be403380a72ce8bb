; C++ uses these patterns too.
(comment) @comment
[(string_literal) (char_literal)] @string
(preproc_arg) @raw @tokens

; A test written as TEST(suite, name) { ... } goes by its arguments.
(function_definition declarator: (_ parameters: (_ . (_) @container . (_) @name .)) @_d (#match? @_d "^[A-Z_]{4,}\\(\\w+,\\s*\\w+\\)$")) @function
(function_definition declarator: (_) @declarator (#not-match? @declarator "^[A-Z_]{4,}\\(\\w+,\\s*\\w+\\)$")) @function
(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @type
(type_definition type: (_ body: (field_declaration_list)) @value declarator: (_) @declarator) @class
(type_definition declarator: (_) @declarator) @type
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(translation_unit (declaration declarator: (_) @declarator) @variable)
(declaration_list (declaration declarator: (_) @declarator) @variable)
(translation_unit (_ ["struct" "union"] name: (_) @name !body) @declaration)

(call_expression function: (identifier) @call)
(call_expression function: (_ field: (field_identifier) @member))

(preproc_include path: (_) @from)
