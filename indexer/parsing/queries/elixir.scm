(comment) @comment
[(quoted_content) (char)] @string
(_ "@" operand: (_ target: (identifier) @_a) (#any-of? @_a "doc" "typedoc")) @comment
(_ "@" operand: (_ target: (identifier) @_a) (#eq? @_a "moduledoc")) @docstring
(_ "@" operand: (_ target: (identifier) @_a) (#any-of? @_a "spec" "impl" "deprecated")) @decorator
; Attributes and type specifications read like calls.
(_ "@" operand: (_ target: (identifier) @quiet))
(_ "@" operand: (_ target: (identifier) @_a) @quiet (#any-of? @_a "spec" "type" "typep" "opaque" "callback"))

(_ target: (identifier) @_d . (_ . (alias) @name) (#eq? @_d "defmodule")) @module
(_ target: (identifier) @_d . (_ . (alias) @name) (#eq? @_d "defprotocol")) @interface
(_ target: (identifier) @_d . (_ . (alias) @_protocol (_ (_ value: (alias) @name))) (#eq? @_d "defimpl")) @declaration
(_ target: (identifier) @_d . (_ . (alias) @path) (#eq? @_d "defimpl"))
(_ target: (identifier) @_d .
  (_ . [(identifier) @name (_ target: (identifier) @name) (_ left: [(identifier) @name (_ target: (identifier) @name)] operator: "when")])
  (#any-of? @_d "def" "defp" "defdelegate" "defn" "defnp")) @function
(_ target: (identifier) @_d .
  (_ . [(identifier) @name (_ target: (identifier) @name) (_ left: [(identifier) @name (_ target: (identifier) @name)] operator: "when")])
  (#any-of? @_d "defmacro" "defmacrop" "defguard" "defguardp")) @macro
(_ "@" operand: (_ target: (identifier) @_a (_ (_ left: [(identifier) @name (_ target: (identifier) @name)])))
  (#any-of? @_a "type" "typep" "opaque")) @type
(_ "@" operand: (_ target: (identifier) @_a (_ (_ left: (_ target: (identifier) @name))))
  (#eq? @_a "callback")) @declaration
(_ "@" operand: (_ target: (identifier) @name)
  (#not-match? @name "^((module|type)?doc|spec|impl|deprecated|typep?|opaque|(macro)?callback|optional_callbacks|behaviour|derive|enforce_keys|(before_|after_)?compile|dialyzer|(module|describe)?tag|external_resource)$")) @constant

(_ target: (identifier) @call
  (#not-match? @call "^(def(p|n|np|module|protocol|impl|macrop?|guardp?|delegate|struct|exception|overridable)?|alias|import|require|use|if|unless|case|cond|with|for|try|receive|quote|unquote)$"))
(_ target: (_ right: (identifier) @member))
(_ operator: "|>" right: (identifier) @call)
(struct (alias) @path)
(_ "@" operand: (_ target: (identifier) @_a (_ (alias) @path)) (#eq? @_a "behaviour"))

(_ target: (identifier) @_d . (_ . [(alias) (dot)]) (#any-of? @_d "alias" "import" "require" "use")) @use
