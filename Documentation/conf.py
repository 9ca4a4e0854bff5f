# SPDX-License-Identifier: GPL-2.0-only
"""Sphinx's settings."""

project = "Drydock"
highlight_language = "none"
html_show_copyright = False
smartquotes = False

man_pages = [
    ("admin-guide/perf/pacunwind", "pacunwind", "exact user stacks for perf on arm64", "", 8),
    ("bpf/bpflens", "bpflens", "check BPF objects offline, and name loaded code", "", 1),
    ("infiniband/mlx5sim", "mlx5sim", "a software RDMA device that libmlx5 drives", "", 4),
]
