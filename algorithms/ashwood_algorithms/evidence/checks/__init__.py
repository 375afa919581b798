"""How the host arranges and judges draws. Nothing here samples, or estimates ln Z."""
