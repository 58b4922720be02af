apiVersion: 1
providers:
  - name: dlqwatch
    folder: dlqwatch
    type: file
    options:
      path: /usr/share/dlqwatch/dashboards
