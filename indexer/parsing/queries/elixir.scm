(comment) @comment
[(quoted_content) (char)] @string
(unary_operator operand: (call target: (identifier) @_a) (#any-of? @_a "doc" "typedoc")) @comment
(unary_operator operand: (call target: (identifier) @_a) (#eq? @_a "moduledoc")) @docstring
(unary_operator operand: (call target: (identifier) @_a) (#any-of? @_a "spec" "impl" "deprecated")) @decorator
; Attributes and type specifications read like calls.
(unary_operator operator: "@" operand: (call target: (identifier) @quiet))
(unary_operator operand: (call target: (identifier) @_a) @quiet (#any-of? @_a "spec" "type" "typep" "opaque" "callback"))

(call target: (identifier) @_d (arguments . (alias) @name) (#eq? @_d "defmodule")) @module
(call target: (identifier) @_d (arguments . (alias) @name) (#eq? @_d "defprotocol")) @interface
(call target: (identifier) @_d (arguments . (alias) @name) (#eq? @_d "defimpl")) @declaration
(call target: (identifier) @_d
  (arguments . [(identifier) @name (call target: (identifier) @name) (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")])
  (#any-of? @_d "def" "defp" "defdelegate" "defn" "defnp")) @function
(call target: (identifier) @_d
  (arguments . [(identifier) @name (call target: (identifier) @name) (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")])
  (#any-of? @_d "defmacro" "defmacrop" "defguard" "defguardp")) @macro
(unary_operator operand: (call target: (identifier) @_a (arguments (binary_operator left: [(identifier) @name (call target: (identifier) @name)])))
  (#any-of? @_a "type" "typep" "opaque")) @type
(unary_operator operand: (call target: (identifier) @_a (arguments (binary_operator left: (call target: (identifier) @name))))
  (#eq? @_a "callback")) @declaration
(unary_operator operator: "@" operand: (call target: (identifier) @name)
  (#not-match? @name "^((module|type)?doc|spec|impl|deprecated|typep?|opaque|(macro)?callback|optional_callbacks|behaviour|derive|enforce_keys|(before_|after_)?compile|dialyzer|(module|describe)?tag|external_resource)$")) @constant

(call target: (identifier) @call
  (#not-match? @call "^(def(p|n|np|module|protocol|impl|macrop?|guardp?|delegate|struct|exception|overridable)?|alias|import|require|use|if|unless|case|cond|with|for|try|receive|quote|unquote)$"))
(call target: (dot right: (identifier) @member))
(binary_operator operator: "|>" right: (identifier) @call)
(struct (alias) @path)
(unary_operator operand: (call target: (identifier) @_a (arguments (alias) @path)) (#eq? @_a "behaviour"))

(call target: (identifier) @_d (arguments . [(alias) (dot)]) (#any-of? @_d "alias" "import" "require" "use")) @use
