[(line_comment) (block_comment)] @comment
[(string_content) (character_literal)] @string
(annotation) @decorator
; The grammar takes some annotated classes for expressions.
(ERROR) @broken
(source_file (annotated_expression) @broken)

(class_declaration "interface" name: (_) @name) @interface
(class_declaration name: (_) @name (enum_class_body)) @type
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(type_alias type: (_) @name) @type
(function_declaration [(user_type) (nullable_type)] @container name: (_) @name) @function
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @method
(source_file (property_declaration (variable_declaration . (identifier) @name)) @variable)
(class_body (property_declaration (variable_declaration . (identifier) @name)) @variable)
(enum_class_body (property_declaration (variable_declaration . (identifier) @name)) @variable)
(enum_entry (identifier) @name) @constant

(call_expression . (identifier) @call)
(call_expression . (navigation_expression (identifier) @member .))
(infix_expression . (_) . (identifier) @call)
(constructor_invocation (user_type) @path)
(delegation_specifier (user_type) @path)
(explicit_delegation . (user_type) @path)

(import) @use
