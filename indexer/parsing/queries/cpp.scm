; Follows c.scm.
(raw_string_literal) @string
["template" (template_parameter_list)] @prefix

(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @interface
(field_declaration declarator: [(function_declarator) (pointer_declarator) (reference_declarator)] @prototype) @declaration
(field_declaration (storage_class_specifier) declarator: (field_identifier) @name default_value: (_)) @constant
(field_declaration_list (declaration declarator: (_) @prototype) @declaration)
(template_declaration (declaration declarator: (_) @declarator) @variable)
(translation_unit (_ "class" name: (_) @name !body) @declaration)
(declaration_list (_ ["class" "struct"] name: (_) @name !body) @declaration)
(template_declaration (_ ["class" "struct"] name: (_) @name !body) @declaration)

(call_expression function: [(qualified_identifier) (template_function)] @path)
(template_method name: (field_identifier) @member)
(new_expression type: [(type_identifier) (qualified_identifier) (template_type)] @path)
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @path)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @path)

(using_declaration [(identifier) (qualified_identifier)] @use)
