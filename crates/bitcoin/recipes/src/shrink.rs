//! Collects the simpler variants of a recipe.

/// Lists longer than this are first halved, and only then thinned out one by one.
const SHORT_LIST: usize = 24;

pub(crate) struct Simpler<'a, T> {
    original: &'a T,
    pub variants: Vec<T>,
}

impl<'a, T: Clone + PartialEq> Simpler<'a, T> {
    pub fn than(original: &'a T) -> Self {
        Self { original, variants: Vec::new() }
    }

    /// Offers the recipe with this change, unless it changes nothing.
    pub fn with(&mut self, change: impl FnOnce(&mut T)) {
        let mut variant = self.original.clone();
        change(&mut variant);
        if variant != *self.original {
            self.variants.push(variant);
        }
    }

    /// Offers the recipe with all, half and each one of a list's items gone.
    pub fn without<Item>(&mut self, list: impl Fn(&mut T) -> &mut Vec<Item>) {
        let length = list(&mut self.original.clone()).len();
        if length > 1 {
            self.with(|recipe| list(recipe).clear());
        }
        if length > 3 {
            self.with(|recipe| list(recipe).truncate(length / 2));
            self.with(|recipe| drop(list(recipe).drain(..length / 2)));
        }
        let stride = length.div_ceil(SHORT_LIST).max(1);
        for start in (0..length).step_by(stride).rev() {
            self.with(|recipe| drop(list(recipe).drain(start..length.min(start + stride))));
        }
    }

    /// Offers the recipe with each simpler variant of one part.
    pub fn within<Part>(&mut self, parts: Vec<Part>, place: impl Fn(&mut T) -> &mut Part) {
        for part in parts {
            self.with(|recipe| *place(recipe) = part);
        }
    }
}
