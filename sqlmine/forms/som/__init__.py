"""A self-organising map: centroids that lie on a grid."""
