//! The settings of an operator that are fixed when compiling.

use std::{cell::Cell, collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Element, Function};

/// An operator's attributes by name. One that is left out has its default.
pub type Attributes = BTreeMap<String, Attribute>;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attribute {
    /// An optional attribute that is not set.
    None,
    /// A flag.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A real number.
    Float(f32),
    /// Text, or the name of a choice.
    Text(String),
    /// Several values.
    List(#[serde(deserialize_with = "nested")] Vec<Attribute>),
    /// Bytes that only the operator understands.
    Bytes(Arc<[u8]>),
    /// An element type with its quantisation.
    Element(Element),
    /// A branch, or a part of a loop.
    Function(#[serde(deserialize_with = "nested")] Arc<Function>),
}

/// How deeply branches and loops can lie inside each other.
pub const MAX_NESTING: usize = 16;

/// Reads an attribute that holds attributes, unless it lies so deep that reading on could overflow the stack.
fn nested<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    // The innermost function's attributes can still be lists of lists.
    let depth = DEPTH.get();
    if depth >= 2 * MAX_NESTING {
        return Err(serde::de::Error::custom("attributes nest too deeply"));
    }
    DEPTH.set(depth + 1);
    let value = T::deserialize(deserializer);
    DEPTH.set(depth);
    value
}

/// A Rust type that an operator's attribute can have.
pub trait AttributeValue: Sized {
    /// The value, untyped.
    fn to_attribute(&self) -> Attribute;

    /// The typed value, if `attribute` is one.
    fn from_attribute(attribute: &Attribute) -> Option<Self>;

    /// What it takes, for an error, if the name of its type does not say.
    fn expected() -> Option<String> {
        None
    }
}

impl<T: AttributeValue> From<T> for Attribute {
    fn from(value: T) -> Self {
        value.to_attribute()
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

macro_rules! attribute_values {
    ($($variant:ident: $($type:ty),+;)+) => {$($(
        impl AttributeValue for $type {
            #[allow(clippy::useless_conversion, clippy::clone_on_copy)]
            fn to_attribute(&self) -> Attribute {
                self.clone().try_into().map_or(Attribute::None, Attribute::$variant)
            }

            #[allow(clippy::useless_conversion, clippy::clone_on_copy)]
            fn from_attribute(attribute: &Attribute) -> Option<Self> {
                let Attribute::$variant(value) = attribute else { return None };
                value.clone().try_into().ok()
            }
        }
    )+)+};
}

attribute_values! {
    Bool: bool;
    Int: i32, i64, u32, usize;
    Text: String;
    Bytes: Arc<[u8]>;
    Element: Element;
    Function: Arc<Function>;
}

impl AttributeValue for f32 {
    fn to_attribute(&self) -> Attribute {
        Attribute::Float(*self)
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        match *attribute {
            Attribute::Float(value) => Some(value),
            Attribute::Int(value) => Some(value as f32),
            _ => None,
        }
    }
}

impl<T: AttributeValue> AttributeValue for Option<T> {
    fn to_attribute(&self) -> Attribute {
        self.as_ref().map_or(Attribute::None, T::to_attribute)
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        if *attribute == Attribute::None { Some(None) } else { T::from_attribute(attribute).map(Some) }
    }
}

impl<T: AttributeValue> AttributeValue for Vec<T> {
    fn to_attribute(&self) -> Attribute {
        Attribute::List(self.iter().map(T::to_attribute).collect())
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        let Attribute::List(items) = attribute else { return None };
        items.iter().map(T::from_attribute).collect()
    }
}

impl<T: AttributeValue, const N: usize> AttributeValue for [T; N] {
    fn to_attribute(&self) -> Attribute {
        Attribute::List(self.iter().map(T::to_attribute).collect())
    }

    fn from_attribute(attribute: &Attribute) -> Option<Self> {
        Vec::from_attribute(attribute)?.try_into().ok()
    }
}

/// Declares an enum that an attribute can have, stored as the text given for each variant. The first is the default.
#[macro_export]
macro_rules! attribute_choice {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl Default for $name {
            fn default() -> Self {
                [$(Self::$variant),+][0]
            }
        }

        impl $crate::graph::AttributeValue for $name {
            fn to_attribute(&self) -> $crate::graph::Attribute {
                match self { $(Self::$variant => $text.into()),+ }
            }

            fn from_attribute(attribute: &$crate::graph::Attribute) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|variant| variant.to_attribute() == *attribute)
            }

            fn expected() -> Option<String> {
                Some(format!("one of {:?}", [$($text),+]))
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_that_nest_without_end_are_not_read() {
        let one_level = postcard::to_allocvec(&Attribute::List(vec![Attribute::None])).unwrap();
        let nested = |depth| [one_level[..2].repeat(depth), one_level[2..].into()].concat();
        assert!(postcard::from_bytes::<Attribute>(&nested(MAX_NESTING)).is_ok());
        assert!(postcard::from_bytes::<Attribute>(&nested(1_000_000)).is_err());
    }
}
