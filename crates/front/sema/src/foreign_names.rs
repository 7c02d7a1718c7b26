//! Names from other languages, and what Cerune has in their place.

use cerune_base::Symbol;

use crate::files::Namespace;

/// Cerune's word for a name.
pub fn spelling(name: &str, namespace: Namespace) -> Option<&'static str> {
    match (namespace, name) {
        (Namespace::Type, "int" | "long" | "isize" | "usize") => Some("i64"),
        (Namespace::Type, "float" | "double" | "number") => Some("f64"),
        (Namespace::Type, "str") => Some("string"),
        (Namespace::Type, "byte" | "char") => Some("u8"),
        (Namespace::Type, "boolean") => Some("bool"),
        (Namespace::Type, "Optional" | "Maybe") => Some("Option"),
        (Namespace::Function, "println" | "printf" | "puts") => Some("print"),
        (Namespace::Constant, "null" | "nil" | "undefined") => Some("None"),
        _ => None,
    }
}

const TO_TEXT: &str = r#"an f-string turns any value into text: `f"{value}"`"#;
const FROM_TEXT: &str = "`text.to_i64()` and `text.to_f64()` give an `Option`";
const INDEXED: &str = "a loop may have an index: `for (i:, value: in values)`";

/// What to write for a name that has no one word in Cerune.
pub fn advice(name: Symbol, namespace: Namespace) -> Option<String> {
    use Namespace::{Constant, Function, Type};
    let note = match (namespace, name.as_str()) {
        (Type, "Box" | "Rc" | "Arc") => {
            "name the type itself: the compiler boxes what holds itself, and copies are cheap"
        }
        (Type, "Vec" | "Array" | "List" | "list") => "a dynamic array has the type `[T]`, and an empty one is `[]`",
        (Type, "Map" | "HashMap" | "BTreeMap" | "Dict" | "dict") | (Function, "dict") => {
            r#"`import "std:map" as map;` gives `map::Map<K, V>` and `map::new()`"#
        }
        (Type, "Set" | "HashSet" | "BTreeSet") => r#"`import "std:set" as set;` gives `set::Set<T>` and `set::new()`"#,
        (Type, "Deque" | "VecDeque") => r#"`import "std:deque" as deque;` gives `deque::Deque<T>` and `deque::new()`"#,
        (Type, "Heap" | "BinaryHeap") => r#"`import "std:heap" as heap;` gives `heap::Heap<T>` and `heap::new()`"#,
        (Function, "len" | "length") => "it is a method: `values.len()`",
        (Function, "sum" | "abs" | "sqrt" | "sin" | "cos" | "round" | "floor" | "ceil") => {
            return Some(format!("it is a method: `value.{name}()`"));
        }
        (Function, "min" | "max") => return Some(format!("it is a method: `a.{name}(b)`, or `values.{name}()`")),
        (Function, "pow" | "zip") => return Some(format!("it is a method: `a.{name}(b)`")),
        (Function, "map" | "filter" | "any" | "all") => {
            return Some(format!("it is a method: `values.{name}(fn(value) => …)`"));
        }
        (Function, "sorted" | "reversed") => "`values.sort();` and `values.reverse();` change a `mut` array in place",
        (Function, "range") => "a loop counts with `for (i: in 0..10)`",
        (Function, "enumerate") => INDEXED,
        (Function, "str" | "String") => TO_TEXT,
        (Function, "int" | "float" | "parseInt" | "parseFloat" | "Number") => {
            return Some(format!("`i64(x)` and `f64(x)` convert numbers; {FROM_TEXT}"));
        }
        (Constant, "console") => "`print(value);` writes a line",
        (Constant, "Math" | "math") => "the functions of `std:math` are methods of numbers: `x.sqrt()`",
        (Constant, "move") => "a closure is written `fn(x) => …`, and always copies what it mentions",
        (Constant, "Some" | "Ok" | "Err") => {
            return Some(format!("a variant is no function; write a closure that builds it: `fn(x) => {name}(x)`"));
        }
        _ => return None,
    };
    Some(note.to_owned())
}

/// What becomes of a method that a type lacks.
pub enum Method {
    /// It is the first of these that the type has.
    Renamed(&'static [&'static str]),
    /// The call can go, for this reason.
    Needless(&'static str),
    /// `is` and this pattern take its place.
    Pattern(&'static str),
    Advice(&'static str),
}

pub fn method(name: &str) -> Option<Method> {
    use Method::{Advice, Needless, Pattern, Renamed};
    Some(match name.to_ascii_lowercase().replace('_', "").as_str() {
        "length" | "size" => Renamed(&["len"]),
        "append" | "add" | "push" | "pushback" => Renamed(&["push", "push_back", "insert"]),
        "set" | "put" => Renamed(&["insert"]),
        "delete" | "discard" => Renamed(&["remove"]),
        "includes" | "has" | "containskey" => Renamed(&["contains"]),
        "indexof" | "index" => Renamed(&["find"]),
        "findindex" => Renamed(&["position"]),
        "some" => Renamed(&["any"]),
        "every" => Renamed(&["all"]),
        "flat" => Renamed(&["flatten"]),
        "items" => Renamed(&["entries"]),
        "setdefault" => Renamed(&["ensure"]),
        "empty" => Renamed(&["is_empty"]),
        "strip" => Renamed(&["trim"]),
        "lstrip" => Renamed(&["trim_start"]),
        "rstrip" => Renamed(&["trim_end"]),
        "upper" | "touppercase" => Renamed(&["to_upper"]),
        "lower" | "tolowercase" => Renamed(&["to_lower"]),
        "splitwhitespace" => Renamed(&["words"]),
        "splitlines" => Renamed(&["lines"]),
        "substring" => Renamed(&["slice"]),
        "replaceall" => Renamed(&["replace"]),
        "bytes" | "asbytes" | "encode" => Renamed(&["to_bytes"]),
        "unwrapor" => Renamed(&["or"]),
        "sortunstable" => Renamed(&["sort"]),
        "powf" => Renamed(&["pow"]),
        "ln" => Renamed(&["log"]),
        "iter" | "intoiter" | "collect" => {
            Needless("an array's own methods give arrays, and `for` takes any collection")
        }
        "clone" | "cloned" | "copy" | "copied" | "toowned" | "tovec" | "asref" | "asstr" => {
            Needless("every value is a copy already, and a cheap one")
        }
        "issome" => Pattern("Some(_)"),
        "isnone" => Pattern("None"),
        "isok" => Pattern("Ok(_)"),
        "iserr" => Pattern("Err(_)"),
        "tostring" | "format" => Advice(TO_TEXT),
        "tofixed" => Advice(r#"a format gives the digits after the point: `f"{x:.2}"`"#),
        "parse" => Advice(FROM_TEXT),
        "enumerate" => Advice(INDEXED),
        "foreach" => Advice("write a loop: `for (value: in values)`"),
        "itermut" => Advice("`for (value: in &values)` may change each element"),
        "reduce" => Advice("`fold` takes the start first: `values.fold(0, fn(total, value) => total + value)`"),
        "slice" | "take" | "skip" => Advice("take a part with `values[from..to]`"),
        "rev" | "reversed" => Advice("`values.reverse();` turns a `mut` array round in place"),
        "entry" => Advice("`m.ensure(key, default);` adds a missing key, and `m[key]` is then a place to change"),
        _ => return None,
    })
}
