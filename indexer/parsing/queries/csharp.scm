[(comment) (documentation_comment)] @comment
[(string_literal) (verbatim_string_literal) (raw_string_literal) (character_literal) (string_content)] @string
(attribute_list) @decorator

(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(destructor_declaration name: (_) @name) @method
(operator_declaration "operator" @name) @method
(conversion_operator_declaration "operator" @name) @method
(indexer_declaration "this" @name) @method
(local_function_statement name: (_) @name) @function
(property_declaration name: (_) @name) @variable
(field_declaration (modifier) @_m (variable_declaration (variable_declarator name: (_) @name)) (#eq? @_m "const")) @constant
(field_declaration (modifier) @_m (variable_declaration (variable_declarator name: (_) @name)) (#eq? @_m "static")) @variable

(invocation_expression function: [(identifier) @call (generic_name) @path (_ name: [(identifier) @member (_ . (identifier) @member)])])
(object_creation_expression type: [(identifier) (generic_name) (qualified_name)] @path)
(base_list [(identifier) (generic_name) (qualified_name)] @path)
(primary_constructor_base_type type: (_) @path)

(using_directive) @use
