# Generated from proto/detent/v1 by sdk/python/generate. Do not edit.
