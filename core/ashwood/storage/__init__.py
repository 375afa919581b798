"""Tables in, sessions in and out, and exports."""
