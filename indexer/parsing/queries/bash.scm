(comment) @comment
[(string) (raw_string) (ansi_c_string) (heredoc_body)] @string

(function_definition name: (_) @name) @function
(program (variable_assignment name: (variable_name) @name) @variable)
(program (declaration_command (variable_assignment name: (variable_name) @name)) @variable)

(command_name (word) @call (#not-match? @call "^(source|\\W)$"))

(command name: (command_name) @_c . argument: (_) @from (#any-of? @_c "source" "."))
