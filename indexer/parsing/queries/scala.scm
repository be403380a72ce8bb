[(comment) (block_comment)] @comment
[(string) (interpolated_string) (character_literal)] @string
(annotation) @decorator

(class_definition name: (_) @name) @class
(object_definition name: (_) @name) @class
(trait_definition name: (_) @name) @interface
(enum_definition name: (_) @name) @type
(type_definition name: (_) @name) @type
(package_object name: (_) @name) @module
(function_definition name: (_) @name) @function
(function_declaration name: (_) @name) @function
(given_definition name: (_) @name) @constant
(given_definition !name return_type: (_) @given) @constant
(compilation_unit (_ "val" pattern: (identifier) @name) @constant)
(compilation_unit (_ "var" pattern: (identifier) @name) @variable)
(template_body (_ "val" pattern: (identifier) @name) @constant)
(template_body (_ "var" pattern: (identifier) @name) @variable)

(call_expression function: [(identifier) @call (_ field: (_) @member)])
(generic_function function: [(identifier) @call (_ field: (_) @member)])
(instance_expression [(type_identifier) (generic_type) (stable_type_identifier)] @path)
(extends_clause [(type_identifier) (generic_type) (stable_type_identifier)] @path)

(import_declaration) @use
