"""The experiments of Yu et al. 2023, on data augmentation."""
