(comment) @comment
(template_literal) @string

; A resource is known as `type.name`, as other blocks write it.
(config_file (body (block (identifier) @_k . (string_lit) @container . (string_lit) @name (#any-of? @_k "resource" "data")) @type))
(config_file (body (block (identifier) @_k . (string_lit) @name (#eq? @_k "module")) @module))
(config_file (body (block (identifier) @_k . (string_lit) @name (#any-of? @_k "variable" "output")) @variable))
(block (identifier) @_k (body (attribute (identifier) @name) @variable) (#eq? @_k "locals"))

(function_call (identifier) @call)
(_ (variable_expr) . (get_attr (identifier) @member))
(_ (variable_expr) @_d . (get_attr) . (get_attr (identifier) @member) (#eq? @_d "data"))

(attribute (identifier) @_k (expression) @from (#eq? @_k "source"))
