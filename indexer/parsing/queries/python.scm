(comment) @comment
(expression_statement . (string) @docstring .)
[(string_content) (format_specifier)] @string
(decorator) @decorator
(block) @block
; The comma of `(x,)` is no mere trailing comma.
(tuple "(" @string)
; Formatters add these parentheses when they wrap a line.
(assignment [(parenthesized_expression) (tuple . (_) . (_)) (tuple_pattern . (_) . (_))] @wrapped)
(return_statement [(parenthesized_expression) (tuple . (_) . (_))] @wrapped)
(for_statement [(parenthesized_expression) (tuple_pattern . (_) . (_))] @wrapped)
(for_statement left: (tuple_pattern . (identifier) . ")") @wrapped)
(augmented_assignment (parenthesized_expression) @wrapped)
(except_clause [(parenthesized_expression) @wrapped (as_pattern (parenthesized_expression) @wrapped)])
(assert_statement (parenthesized_expression) @wrapped)
(type (parenthesized_expression) @wrapped)
(_ condition: (parenthesized_expression) @wrapped)
(import_from_statement ["(" ")" ","] @layout)
(with_clause ["(" ")" ","] @layout)

(decorated_definition
  (decorator [(identifier) (attribute)] @_decorator)
  definition: (function_definition name: (identifier) @name) @declaration
  (#match? @_decorator "^(\\w+\\.)?overload$"))
(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(type_alias_statement left: (type) @name) @type
(assignment left: (identifier) @name) @variable
(assignment left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)]) @variable

(call function: (identifier) @call)
(call function: (attribute attribute: (identifier) @member))
(decorator [(identifier) (attribute)] @path)
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @path))

(import_statement name: (dotted_name) @from)
(import_statement name: (aliased_import name: (_) @from alias: (_) @alias))
(import_from_statement module_name: (_) @from name: (dotted_name) @imported)
(import_from_statement module_name: (_) @from name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @from (wildcard_import) @imported)
