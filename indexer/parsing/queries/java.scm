[(line_comment) (block_comment)] @comment
[(string_literal) (character_literal)] @string
[(annotation) (marker_annotation)] @decorator

(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(compact_constructor_declaration name: (_) @name) @method
(annotation_type_element_declaration name: (_) @name) @method
(field_declaration (modifiers "static" "final") declarator: (variable_declarator name: (_) @name)) @constant
(field_declaration (modifiers "static") declarator: (variable_declarator name: (_) @name)) @variable
(constant_declaration declarator: (variable_declarator name: (_) @name)) @constant
(enum_constant name: (_) @name) @constant

(method_invocation !object name: (_) @call)
(method_invocation object: (_) name: (_) @member)
(method_reference "::" (identifier) @member)
(object_creation_expression type: (_) @path)
(superclass (_) @path)
(super_interfaces (type_list (_) @path))
(extends_interfaces (type_list (_) @path))

(import_declaration) @use
