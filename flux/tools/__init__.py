"""What the model can do. A tool declares its action; the gate decides; then the tool acts."""
