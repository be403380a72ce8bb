; Added to JavaScript and TSX. An element with a capital instantiates a component.
(jsx_opening_element name: (_) @path (#match? @path "^[A-Z]|\\."))
(jsx_self_closing_element name: (_) @path (#match? @path "^[A-Z]|\\."))
