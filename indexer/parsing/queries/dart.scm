[(comment) (documentation_comment)] @comment
(string_literal) @string
(annotation) @decorator
[(const_builtin) (final_builtin)] @prefix

(class_definition name: (_) @name) @class
(mixin_declaration (identifier) @name) @interface
(enum_declaration name: (_) @name) @type
(type_alias . (type_identifier) @name) @type
(extension_declaration class: (type_identifier) @name) @declaration
; A body follows its signature, and is no part of it.
(program (_ name: (identifier) @name (formal_parameter_list)) @function . (function_body) @body)
(program (getter_signature name: (_) @name) @function . (function_body) @body)
(_ (method_signature [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (factory_constructor_signature (identifier) @name . (formal_parameter_list))]) @method . (function_body) @body)
(declaration [(function_signature name: (_) @name) (getter_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (constant_constructor_signature (identifier) @name . (formal_parameter_list))]) @method
(static_final_declaration . (identifier) @name) @constant
(program (initialized_identifier_list (initialized_identifier . (identifier) @name) @variable))

(_ (identifier) @call . (selector (argument_part)))
(_ (selector (_ (identifier) @member)) . (selector (argument_part)))
(cascade_section (cascade_selector (identifier) @member) . (argument_part))
[(new_expression (type_identifier) @path) (const_object_expression (type_identifier) @path)]
[(superclass (type_identifier) @path) (mixins (type_identifier) @path) (interfaces (type_identifier) @path)]

(uri) @from
(import_specification (configurable_uri (uri) @from) (identifier) @alias)
(_ (configurable_uri (uri) @from) (combinator "show" (identifier) @imported))
