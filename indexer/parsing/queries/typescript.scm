; Follows ecmascript.scm.
"declare" @prefix

(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(internal_module name: (_) @name) @module
(module name: (_) @name) @module
(function_signature name: (_) @name) @declaration
(class_body (method_signature name: (_) @name) @declaration)
(interface_body (method_signature name: (_) @name) @method)
(abstract_method_signature name: (_) @name) @method
(class_body (_ name: (_) @name value: [(arrow_function) (function_expression)] @value) @method)
(internal_module body: (_ (lexical_declaration (variable_declarator name: (identifier) @name) @variable)))
(ambient_declaration (lexical_declaration (variable_declarator name: (identifier) @name) @declaration))

(extends_clause value: [(identifier) (member_expression)] @path)
(implements_clause (_) @path)
(extends_type_clause type: (_) @path)

(import_require_clause (identifier) @alias source: (string) @from)
