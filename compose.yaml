# Two nodes on one MySQL. docs/deployment.md has the three commands that start them.
name: detent

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  environment:
    # MySQL has no published port, so the connection stays on this project's own network.
    DETENT_DATABASE: mysql://detent:${MYSQL_PASSWORD:?see docs/deployment.md}@mysql/detent?ssl-mode=disabled
  depends_on:
    mysql:
      condition: service_healthy

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: detent
      MYSQL_USER: detent
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?see docs/deployment.md}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, because the server that initialises the volume listens on its socket alone.
      test: ["CMD", "mysqladmin", "ping", "--host=127.0.0.1", "--silent"]
      interval: 2s
      retries: 90

  node-1:
    <<: *node
    ports: ["127.0.0.1:7420:7420"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:7421:7420"]

volumes:
  mysql:
