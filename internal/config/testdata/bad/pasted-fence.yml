```yaml  #! this is a Markdown fence: remove it, and the one that closes it
name: prod
```
