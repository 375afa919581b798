"""Opens the files, stored tables and examples that a problem is about, through the plugins that read them."""
