"""How much mucosa a colonoscopy showed."""
