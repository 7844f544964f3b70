"""Telling glibc's allocator when to keep freed memory. Other systems are left as they are."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
GLIBC = platform.libc_ver()[0] == "glibc"


def keep_freed_memory() -> None:
    """Otherwise each large activation is new to the process, and every page of it faults."""
    if GLIBC:
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # The most that glibc allows.
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**30)


def release_freed_memory() -> None:
    """What loading and scoring have freed adds up to hundreds of megabytes."""
    if GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
