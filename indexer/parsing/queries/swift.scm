[(comment) (multiline_comment)] @comment
[(line_str_text) (multi_line_str_text) (raw_string_literal) (regex_literal)] @string
(attribute) @decorator

(class_declaration declaration_kind: "extension" name: (_) @name) @declaration
(class_declaration declaration_kind: "enum" name: (_) @name) @type
(class_declaration name: (_) @name) @class
(protocol_declaration name: (_) @name) @interface
(typealias_declaration "typealias" . (type_identifier) @name) @type
(_ "func" . (simple_identifier) @name) @function
(function_declaration name: _ @name . "(" (#match? @name "^\\W+$")) @function
(init_declaration "init" @name) @method
(deinit_declaration "deinit" @name) @method
(subscript_declaration "subscript" @name) @method
(property_declaration name: (pattern bound_identifier: (_) @name)) @variable

(call_expression . [(simple_identifier) @call (_ suffix: (_ suffix: (_) @member))])
(constructor_expression constructed_type: (user_type) @path)
(inheritance_specifier inherits_from: (user_type) @path)

(import_declaration (identifier) @from)
