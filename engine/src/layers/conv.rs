//! Convolution, as an implicit matrix product.

use super::LayerError;
use super::image::{Images, Sliding, Spatial, Window, nonzero, on_both_axes};
use super::product::{Forms, Products};
use super::tiling::{Sizes, runs_deep};
use crate::driver::family;
use crate::walk::Axes;
use crate::{Array, Result};

family!(TILES = "conv_tiles", crate::layers::product::Product);
family!(DOTS = "conv_dots", crate::layers::product::Product);

/// How filters move over an input. Each list has an entry for each spatial axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Convolution<'a> {
    pub stride: &'a [usize],
    /// On both sides.
    pub padding: &'a [usize],
    pub dilation: &'a [usize],
    pub groups: usize,
}

/// What a convolution and its transpose check alike.
pub(super) struct Filtering {
    pub spatial: Spatial,
    pub windows: [Window; 2],
    pub padding: [usize; 2],
}

impl Convolution<'_> {
    /// `channels_agree` is asked once there are groups, and both operands have their axes.
    pub(super) fn check(
        &self,
        input: &Array,
        filters: &Array,
        channels_agree: impl FnOnce() -> bool,
    ) -> Result<Filtering> {
        let spatial = Spatial::of(input)?;
        filters.require_like(input)?;
        let groups = nonzero("the number of groups", self.groups)?;
        if filters.rank() != input.rank()
            || !filters.shape()[0].is_multiple_of(groups)
            || !channels_agree()
        {
            return Err(LayerError::WrongFilters {
                input: input.shape().into(),
                filters: filters.shape().into(),
                groups,
            }
            .into());
        }
        let taps = spatial.lengths(filters);
        let stride = spatial.entries("stride", self.stride, 1)?;
        let dilation = spatial.entries("dilation", self.dilation, 1)?;
        Ok(Filtering {
            spatial,
            windows: on_both_axes(|a| Window::new(taps[a], stride[a], dilation[a]))?,
            padding: spatial.entries("padding", self.padding, 0)?,
        })
    }
}

/// `Patches` in kernels/patches.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Patches {
    images: Images,
    filters: Images,
    axes: [Sliding; 2],
}

impl Array {
    /// PyTorch's `conv1d` of `[N, C, W]` or `conv2d` of `[N, C, H, W]`, by filters of shape
    /// `[O, C / groups, ...]`. The padding is zeros, which are multiplied like any other input.
    pub fn conv(&self, filters: &Array, conv: &Convolution) -> Result<Array> {
        let Filtering {
            spatial,
            windows,
            padding,
        } = conv.check(self, filters, || {
            filters.shape()[1].checked_mul(conv.groups) == Some(self.shape()[1])
        })?;
        let lengths = spatial.lengths(self);
        let axes = on_both_axes(|a| windows[a].over(lengths[a], padding[a]))?;
        let out = spatial.result(self, filters.shape()[0], axes.map(Sliding::outputs))?;
        if out.is_empty() {
            return Ok(out);
        }

        let patches = Patches {
            images: Images::channels_first(self),
            filters: Images::channels_first(filters),
            axes,
        };
        let Patches { images, .. } = patches;
        let (group_outputs, group_inputs) = (filters.shape()[0] / conv.groups, filters.shape()[1]);
        let filter_stride = patches.filters.image_stride;
        let products = Products {
            sizes: Sizes {
                rows: group_outputs,
                columns: axes[0].outputs() * axes[1].outputs(),
                depth: filters.shape()[1..].iter().product(),
            },
            batches: Axes::merged(
                &[self.shape()[0], conv.groups],
                [
                    &[0, filter_stride * group_outputs as isize],
                    &[
                        images.image_stride,
                        images.channel_stride * group_inputs as isize,
                    ],
                ],
            ),
            runs_deep: [
                runs_deep(filter_stride, patches.filters.column_stride),
                runs_deep(images.column_stride, images.channel_stride),
            ],
        };
        let forms = Forms {
            tiles: &TILES,
            dots: &DOTS,
        };
        // SAFETY: the sizes and strides are the operands' own, and the kernels read no tap that
        // lies outside an image.
        unsafe { products.launch(forms, self.dtype(), &patches, &out) }?;
        Ok(out)
    }
}
