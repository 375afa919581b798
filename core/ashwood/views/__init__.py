"""What is shown of a session, as plain data: sentences, tables and figures. No Qt."""
