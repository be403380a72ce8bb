[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string
(attribute_item) @decorator

(struct_item name: (_) @name) @class
(union_item name: (_) @name) @class
(enum_item name: (_) @name) @type
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @type
(trait_item name: (_) @name) @interface
(impl_item type: (_) @name) @declaration
(mod_item name: (_) @name body: (_)) @module
(mod_item name: (_) @name !body) @declaration
(foreign_mod_item body: (declaration_list (function_signature_item name: (_) @name) @declaration))
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @macro
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable

(call_expression function: (identifier) @call)
(call_expression function: [(field_expression field: (field_identifier) @member) (scoped_identifier name: (_) @member)])
(generic_function function: [(identifier) @call (field_expression field: (_) @member) (scoped_identifier name: (_) @member)])
(struct_expression name: (_) @path)
(macro_invocation macro: (_) @path (token_tree) @tokens)
(macro_rule right: (_) @tokens)
(impl_item trait: (_) @path)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @path))

(use_declaration argument: (_) @use)
(extern_crate_declaration name: (_) @from)
(mod_item name: (_) @from !body)
