(comment) @comment
[(string_content) (nowdoc_string)] @string
(attribute_list) @decorator

(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @type
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(const_declaration (const_element . (name) @name)) @constant
(enum_case name: (_) @name) @constant
(program (expression_statement (assignment_expression left: (variable_name (name) @name)) @variable))
(function_call_expression function: (name) @_f arguments: (arguments . (argument [(string) (encapsed_string)] @name))
  (#eq? @_f "define")) @constant

(function_call_expression function: [(name) @call (qualified_name) @path])
(member_call_expression name: (name) @member)
(nullsafe_member_call_expression name: (name) @member)
(scoped_call_expression name: (name) @member)
(object_creation_expression [(name) (qualified_name)] @path)
(base_clause [(name) (qualified_name)] @path)
(class_interface_clause [(name) (qualified_name)] @path)
(use_declaration [(name) (qualified_name)] @path)

(namespace_use_declaration) @use
(require_expression [(string) (encapsed_string)] @from)
(require_once_expression [(string) (encapsed_string)] @from)
(include_expression [(string) (encapsed_string)] @from)
(include_once_expression [(string) (encapsed_string)] @from)
