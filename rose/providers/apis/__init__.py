"""One module for each provider. It defines `PROVIDER`, and its name is the prefix in ``provider/MODEL``.

Every module here is imported to list the providers, so each imports its SDK only inside functions.
"""
