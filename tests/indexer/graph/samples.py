"""The same small program in every parsed language.

`checkout` calls the `price` of a cart module that it imports. Another module defines a `price` too.
Each entry has the cart's file, the other's and the caller's, in that order.
"""

PROGRAMS = {
    "python": {
        "shop/cart.py": "def price(n):\n    return n\n",
        "shop/tax.py": "def price(n):\n    return 0\n",
        "app/main.py": "from shop.cart import price as cost\n\n\ndef checkout():\n    return cost(1)\n",
    },
    "javascript": {
        "shop/cart.js": "exports.price = function (n) {\n  return n;\n};\n",
        "shop/tax.js": "exports.price = function (n) {\n  return 0;\n};\n",
        "app/main.js": "const basket = require('../shop/cart');\nfunction checkout() {\n  return basket.price(1);\n}\n",
    },
    "typescript": {
        "shop/cart/index.ts": "export function price(n: number) {\n  return n;\n}\n",
        "shop/tax.ts": "export function price(n: number) {\n  return 0;\n}\n",
        "app/main.tsx": "import { price } from '../shop/cart';\nconst checkout = () => {\n  return price(1);\n};\n",
    },
    "go": {
        "cart/sum.go": "package cart\n\nfunc Price(n int) int { return n }\n",
        "tax/sum.go": "package tax\n\nfunc Price(n int) int { return 0 }\n",
        "main.go": 'package main\n\nimport "example.com/shop/cart"\n\nfunc checkout() {\n\tcart.Price(1)\n}\n',
        "go.mod": "module example.com/shop\n",
    },
    "rust": {
        "src/cart/mod.rs": "pub fn price(n: u8) -> u8 { n }\n",
        "src/tax.rs": "pub fn price(n: u8) -> u8 { 0 }\n",
        "src/till.rs": "use crate::cart::price;\n\nfn checkout() -> u8 {\n    price(1)\n}\n",
    },
    "java": {
        "src/shop/Cart.java": "package shop;\nclass Cart {\n  static int price(int n) { return n; }\n}\n",
        "src/tax/Cart.java": "package tax;\nclass Cart {\n  static int price(int n) { return 0; }\n}\n",
        "src/till/Main.java": "import shop.Cart;\nclass Main {\n  int checkout() { return Cart.price(1); }\n}\n",
    },
    "c": {
        "cart.c": "int price(int n) { return n; }\n",
        "tax.c": "static int price(int n) { return 0; }\n",
        "main.c": '#include "cart.h"\n\nint checkout(void) {\n  return price(1);\n}\n',
        "cart.h": "int price(int n);\n",
    },
    "cpp": {
        "shop/cart.cpp": "int Cart::price(int n) { return n; }\n",
        "shop/tax.cpp": "int Tax::price(int n) { return 0; }\n",
        "main.cpp": '#include "shop/cart.hpp"\n\nint checkout() {\n  return Cart::price(1);\n}\n',
        "shop/cart.hpp": "class Cart {\n  static int price(int n);\n};\n",
    },
    "csharp": {
        "Shop/Cart.cs": "namespace Shop;\nclass Cart {\n  public static int Price(int n) { return n; }\n}\n",
        "Tax/Cart.cs": "namespace Tax;\nclass Cart {\n  public static int Price(int n) { return 0; }\n}\n",
        "Till/Main.cs": "using Shop;\nclass Main {\n  int checkout() { return Cart.Price(1); }\n}\n",
    },
    "ruby": {
        "lib/cart.rb": "class Cart\n  def self.price(n)\n    n\n  end\nend\n",
        "lib/tax.rb": "class Tax\n  def self.price(n)\n    0\n  end\nend\n",
        "bin/main.rb": "require_relative '../lib/cart'\n\ndef checkout\n  Cart.price(1)\nend\n",
    },
    "php": {
        "src/Shop/Cart.php": "<?php\nclass Cart {\n  static function price($n) { return $n; }\n}\n",
        "src/Tax/Cart.php": "<?php\nclass Cart {\n  static function price($n) { return 0; }\n}\n",
        "main.php": "<?php\nuse Shop\\Cart as Basket;\nfunction checkout() {\n  return Basket::price(1);\n}\n",
    },
    "kotlin": {
        "src/basket/Sums.kt": "package basket\n\nfun price(n: Int): Int {\n  return n\n}\n",
        "src/levy/Sums.kt": "package levy\n\nfun price(n: Int): Int {\n  return 0\n}\n",
        "src/till/Main.kt": "import basket.price\n\nfun checkout(): Int {\n  return price(1)\n}\n",
    },
    "swift": {
        "Sources/Shop/Cart.swift": "public func price(_ n: Int) -> Int { return n }\n",
        "Sources/Tax/Rate.swift": "public func price(_ n: Int) -> Int { return 0 }\n",
        "Sources/Till/main.swift": "import Shop\n\nfunc checkout() -> Int {\n  return price(1)\n}\n",
    },
    "scala": {
        "src/store/Bag.scala": "package store\nobject Bag {\n  def price(n: Int): Int = n\n}\n",
        "src/store/Duty.scala": "package store\nobject Duty {\n  def price(n: Int): Int = 0\n}\n",
        "src/till/Main.scala": "import store.Bag._\nobject Main {\n  def checkout(): Int = price(1)\n}\n",
    },
    "elixir": {
        "lib/my_shop/cart.ex": "defmodule MyShop.Cart do\n  def price(n), do: n\nend\n",
        "lib/my_shop/tax.ex": "defmodule MyShop.Tax do\n  def price(n), do: 0\nend\n",
        "lib/till.ex": "defmodule Till do\n  alias MyShop.Cart\n  def checkout(), do: Cart.price(1)\nend\n",
    },
    "lua": {
        "lua/shop/cart.lua": "local M = {}\nfunction M.price(n)\n  return n\nend\nreturn M\n",
        "lua/shop/tax.lua": "local M = {}\nfunction M.price(n)\n  return 0\nend\nreturn M\n",
        "main.lua": 'local cart = require("shop.cart")\nfunction checkout()\n  return cart.price(1)\nend\n',
    },
    "bash": {
        "lib/cart.sh": "price() {\n  echo $1\n}\n",
        "lib/tax.sh": "price() {\n  echo 0\n}\n",
        "main.sh": 'source "$(dirname "$0")/lib/cart.sh"\ncheckout() {\n  price 1\n}\n',
    },
}
