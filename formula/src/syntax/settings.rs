//! The arguments that are given by name: `axis=`, `keepdims=` and `ddof=`.

use std::borrow::Cow;

use twinpath_core::Axes;

use super::literal::Literal;

/// What follows the `=`.
pub(crate) enum Setting {
    None,
    One(Literal),
    Tuple(Vec<Literal>),
    /// Something that no keyword takes.
    Other,
}

/// The axes that a reduction runs along.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Along {
    /// `None` for all.
    pub(crate) listed: Option<Cow<'static, [i64]>>,
    pub(crate) are_kept: bool,
}

impl Along {
    pub(crate) const ALL: Self = Self { listed: None, are_kept: false };
    pub(crate) const LAST: Self = Self { listed: Some(Cow::Borrowed(&[-1])), are_kept: false };

    pub(crate) fn axes(&self) -> Axes {
        self.listed.as_deref().map_or(Axes::from(..), Axes::from).kept(self.are_kept)
    }
}

/// Each gives the value for the keyword of its name, or says what that takes.
impl Setting {
    pub(crate) fn axis(self) -> Result<Option<Cow<'static, [i64]>>, &'static str> {
        let wanted = "`axis` takes a whole number or a tuple of them, as in `axis=-1` or `axis=(0, 2)`";
        let listed = match self {
            Self::None => return Ok(None),
            Self::Other => return Err(wanted),
            Self::One(axis) => vec![axis],
            Self::Tuple(axes) => axes,
        };
        let whole = |axis| if let Literal::Integer(axis) = axis { i64::try_from(axis).ok() } else { None };
        let listed: Option<_> = listed.into_iter().map(whole).collect();
        listed.map(Some).ok_or(wanted)
    }

    pub(crate) fn keepdims(self) -> Result<bool, &'static str> {
        match self {
            Self::One(literal) if matches!(literal.as_integer(), Some(0 | 1)) => Ok(literal.is_true()),
            _ => Err("`keepdims` takes `true` or `false`"),
        }
    }

    pub(crate) fn ddof(self) -> Result<f64, &'static str> {
        match self {
            Self::One(literal @ (Literal::Integer(_) | Literal::Float { .. })) if literal.to_f64().is_finite() => {
                Ok(literal.to_f64())
            }
            _ => Err("`ddof` takes a number, as in `ddof=1`"),
        }
    }
}
