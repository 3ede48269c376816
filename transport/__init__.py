"""Encrypted, authenticated channels between named parties. It knows no secure computation.

Programs use these through `mpc`; nothing here is public.
"""
