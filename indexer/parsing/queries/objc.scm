; Follows c.scm. A method is known by the first part of its selector.
(protocol_declaration "@protocol" . (identifier) @name) @interface
(class_interface "@interface" . (identifier) @name) @declaration
(class_implementation "@implementation" . (identifier) @name) @class
(protocol_declaration (method_declaration (method_type) . (identifier) @name) @method)
(method_declaration (method_type) . (identifier) @name) @declaration
(method_definition (method_type) . (identifier) @name) @method
(property_declaration (struct_declaration (struct_declarator (_) @declarator))) @variable

(message_expression receiver: (_) . method: (_) @member)
(class_interface superclass: (_) @path)
(class_interface (parameterized_arguments (type_name) @path))

(module_import path: (_) @from)
