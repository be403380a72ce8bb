(comment) @comment
(string_content) @string
"local" @prefix

(function_declaration name: (method_index_expression) @name) @method
(function_declaration name: (_) @name) @function
(assignment_statement (variable_list . name: [(identifier) (dot_index_expression)] @name) (expression_list . value: (function_definition) @value)) @function
(field name: (identifier) @name value: (function_definition) @value) @function
(chunk (variable_declaration (assignment_statement (variable_list name: (identifier) @name)) @variable))
(chunk (assignment_statement (variable_list name: [(identifier) (dot_index_expression)] @name)) @variable)

(function_call name: [(identifier) @call (dot_index_expression field: (_) @member) (method_index_expression method: (_) @member)])

(function_call name: (identifier) @_f arguments: (arguments . (string) @from .) (#eq? @_f "require"))
(assignment_statement (variable_list . name: (identifier) @alias)
  (expression_list . value: (function_call name: (identifier) @_f arguments: (arguments . (string) @from .)))
  (#eq? @_f "require"))
