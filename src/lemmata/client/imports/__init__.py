"""The kinds of folder that `import` takes."""
