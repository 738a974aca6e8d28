"""Pretrained models: fetched, checked and built once for each user."""
