"""One module per command. The signature of its `run_command` defines the command's options.

`scrm COMMAND --help` imports the module, so every import that reaches NumPy or pandas is lazy.
"""
