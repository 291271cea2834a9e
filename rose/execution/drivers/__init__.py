"""Engines that are reached through a driver. These modules run only in child processes."""
