//! Functions of one value, and changes of type.

use super::Translator;
use crate::operators;

macro_rules! unary {
    ($operator:ident $(, $attribute:ident: $value:expr)*) => {
        |node| node.apply(&operators::$operator { $($attribute: $value,)* output: node.output()? }, [0])
    };
}

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("ABS", unary!(Abs)),
    ("CAST", unary!(Cast)),
    ("CEIL", unary!(Ceil)),
    ("COS", unary!(Cos)),
    ("DEQUANTIZE", |node| node.apply(&operators::Dequantize {}, [0])),
    ("ELU", unary!(Elu)),
    ("EXP", unary!(Exp)),
    ("FLOOR", unary!(Floor)),
    ("GELU", |node| {
        let approximate = node.options::<GeluOptions>()?.approximate;
        node.apply(&operators::Gelu { approximate, output: node.output()? }, [0])
    }),
    ("HARD_SWISH", unary!(HardSwish)),
    ("LEAKY_RELU", |node| {
        let alpha = node.options::<LeakyReluOptions>()?.alpha;
        node.apply(&operators::LeakyRelu { alpha, output: node.output()? }, [0])
    }),
    ("LOG", unary!(Log)),
    ("LOGICAL_NOT", |node| node.apply(&operators::LogicalNot {}, [0])),
    ("LOGISTIC", unary!(Logistic)),
    ("NEG", unary!(Neg)),
    ("QUANTIZE", unary!(Quantize)),
    ("RELU", unary!(Relu)),
    ("RELU6", unary!(Relu6)),
    ("RELU_0_TO_1", unary!(Clip, min: 0.0, max: 1.0)),
    ("RELU_N1_TO_1", unary!(Clip, min: -1.0, max: 1.0)),
    ("ROUND", unary!(Round)),
    ("RSQRT", unary!(Rsqrt)),
    ("SIN", unary!(Sin)),
    ("SQRT", unary!(Sqrt)),
    ("SQUARE", unary!(Square)),
    ("TANH", unary!(Tanh)),
];

tables! {
    GeluOptions { 0 approximate: bool }
    LeakyReluOptions { 0 alpha: f32 }
}
