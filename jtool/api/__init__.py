"""What `import jtool` offers: a Python twin of each command."""
