; What JavaScript and TypeScript have in common.
(comment) @comment
[(string_fragment) (regex_pattern)] @string
(decorator) @decorator
["export" "default" "const" "let" "var"] @prefix

(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)] @value) @function
(variable_declarator name: (identifier) @name value: (class) @value) @class
(assignment_expression left: [(identifier) (member_expression)] @name right: [(arrow_function) (function_expression) (generator_function)] @value) @function
(assignment_expression left: [(identifier) (member_expression)] @name right: (class) @value) @class
(pair key: [(property_identifier) (string)] @name value: [(arrow_function) (function_expression)] @value) @method
(function_expression name: (identifier) @name) @function
(export_statement "default" @name value: [(arrow_function) (function_expression !name)] @value) @function
(program (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(program (lexical_declaration "let" (variable_declarator name: (identifier) @name) @variable))
(program (variable_declaration (variable_declarator name: (identifier) @name) @variable))
(export_statement (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(export_statement (lexical_declaration "let" (variable_declarator name: (identifier) @name) @variable))
(export_statement (variable_declaration (variable_declarator name: (identifier) @name) @variable))

(_ function: (identifier) @call)
(call_expression function: (_ property: (_) @member))
(new_expression constructor: [(identifier) (member_expression)] @path)

(import_statement source: (string) @from)
(import_statement (import_clause [(identifier) @alias (namespace_import (identifier) @alias)]) source: (string) @from)
(import_statement (import_clause (named_imports (import_specifier) @imported)) source: (string) @from)
(export_statement source: (string) @from)
(export_statement (export_clause (export_specifier) @imported) source: (string) @from)
(_ function: (import) arguments: (arguments . (string) @from))
(_ function: (identifier) @_f arguments: (arguments . (string) @from .) (#eq? @_f "require"))
(variable_declarator
  name: [(identifier) @alias (object_pattern [(shorthand_property_identifier_pattern) (pair_pattern)] @imported)]
  value: (_ function: (identifier) @_f arguments: (arguments . (string) @from .))
  (#eq? @_f "require"))
