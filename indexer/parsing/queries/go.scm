(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
["type" "const" "var"] @prefix

(type_spec name: (_) @name type: (struct_type)) @class
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration name: (_)? @self type: (_) @container)) name: (_) @name) @method
(type_spec type: (interface_type (method_elem name: (_) @name) @method))
(const_spec (identifier) @name) @constant
(var_spec (identifier) @name) @variable

(call_expression function: (identifier) @call)
(call_expression function: (selector_expression field: (_) @member))
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @path)
(field_declaration !name type: (_) @path)
(interface_type (type_elem [(type_identifier) (qualified_type)] @path))

(import_spec name: (_)? @alias path: (_) @from)

; With type arguments, `Build[int](1)` parses as a conversion or as an index.
(type_conversion_expression type: (generic_type) @path)
(call_expression function: (index_expression operand: [(identifier) (selector_expression)] @path))
